"""Pictures and reports, drawn from the data that the library returns."""
