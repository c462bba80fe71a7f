"""What people call: the REST API, the pages and the command line."""
