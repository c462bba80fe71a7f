"""One module for each way of reading a file. `borso.imaging.decoding` chooses among them."""
