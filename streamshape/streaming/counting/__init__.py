"""Lines and zones: from tracks to events and counts, and on to a CSV file or an MQTT broker."""
