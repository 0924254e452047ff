"""What particular features keep in the store, where that takes more than a row of the table."""
