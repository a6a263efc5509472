"""Files in and out, and the checks on what users hand in."""
