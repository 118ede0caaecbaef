"""Each result in words, with every condition under which it holds.

The terminal, the web page and the report all take their words from here. The results' own classes
print themselves with this package, so it reads their fields and imports none of them.
"""
