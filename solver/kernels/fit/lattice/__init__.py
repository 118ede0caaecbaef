"""Finds the best tree under rules on the whole tree, where the tests are few.

`build` lists every box that a tree could reach, with the ways to go on from it. `prices` finds the
cheapest tree among some of those ways, whatever the rules. `descent` then branches on what that
tree breaks, and each branch strikes ways out. `boxes` has the geometry.
"""
