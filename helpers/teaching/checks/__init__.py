"""One module for each lesson. Its CHECKS list has one function for each exercise, in order."""
