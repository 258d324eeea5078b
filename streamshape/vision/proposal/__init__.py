"""The cascade, which says where an object may be."""
