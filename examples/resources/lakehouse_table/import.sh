terraform import lakehouse_table.orders analytics/sales/orders

# A table in a database
terraform import lakehouse_table.events raw.events
