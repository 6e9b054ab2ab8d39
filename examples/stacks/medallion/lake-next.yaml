# lake.yaml a while later: bronze has a new column, silver a wider one, and revenue counts orders.

# Raw data, in a general bucket.
bronze:
  orders:
    columns:
      - { name: id, type: int }
      - { name: customer, type: string }
      - { name: amount, type: string }
      - { name: ordered_on, type: date }
      - { name: channel, type: string }
    partition_by: [month(ordered_on)]

# Cleaned data, on S3 Tables.
silver:
  orders:
    columns:
      - { name: id, type: bigint, required: true }
      - { name: customer, type: string }
      - { name: amount, type: "decimal(10,2)" }
    identifier_fields: [id]

# Views. In a query, ${silver} and ${bronze} stand for those layers.
gold:
  revenue:
    description: What each customer has spent
    query: SELECT customer, SUM(amount) AS total, COUNT(*) AS orders FROM ${silver}.orders GROUP BY customer
  orders:
    query: SELECT * FROM ${silver}.orders
