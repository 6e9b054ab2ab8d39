terraform import lakehouse_view.revenue sales.revenue
