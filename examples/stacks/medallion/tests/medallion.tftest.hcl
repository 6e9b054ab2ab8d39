# Credentials, Region and endpoint come from the variables that `make sandbox` prints.
run "rows_reach_gold" {
  assert {
    condition     = [for row in output.revenue : row.total] == ["23.25", "22.50"]
    error_message = "The gold view does not add up the rows that went into bronze."
  }
}

run "day_two" {
  variables {
    lake_file = "lake-next.yaml"
  }

  assert {
    condition     = [for row in output.revenue : row.orders] == ["2", "1"]
    error_message = "The rows did not survive the edits."
  }

  assert {
    condition     = output.view_columns.orders.id == "bigint"
    error_message = "The view with SELECT * has not followed the wider column."
  }
}
