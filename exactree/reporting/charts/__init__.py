"""Charts as SVG, which the web page and the report both show."""
