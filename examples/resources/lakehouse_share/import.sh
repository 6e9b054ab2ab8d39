terraform import lakehouse_share.sales 'database=sales;recipients=444455556666'
