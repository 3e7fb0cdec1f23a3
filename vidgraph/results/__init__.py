"""`Segmentation`: its levels, tables, pictures and files."""
