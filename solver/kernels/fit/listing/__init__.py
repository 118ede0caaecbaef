"""Lists every tree under a budget, for rules on the whole tree and for counting alternatives.

`graph` holds the ways to go on from each set of rows, with lower bounds that ignore the rules.
`walk` builds one tree at a time from those, and `rules` says which of them comply.
`count` counts trees without building them, where there are no rules.
"""
