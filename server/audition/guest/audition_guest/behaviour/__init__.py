"""Record the calls that the tests make, vary them, and find where several versions of the function part ways."""
