"""Files and DataFrames become a checked study."""
