"""What several commands need: notebooks, their originals, keys, downloads and addresses."""
