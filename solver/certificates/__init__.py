"""The verb `verify`, and what the issuers of certificates share."""
