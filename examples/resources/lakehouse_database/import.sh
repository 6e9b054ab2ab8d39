terraform import lakehouse_database.sales sales
