"""Frames and masks in: files, folders and arrays, read lazily."""
