"""Where imports come from: folders, ZIP files, spreadsheets and IIIF."""
