"""Branch and bound for the optimal sparse tree.

`search` owns the stack, the budgets and the memo. A *brancher* tells it which tests are worth
trying at a node: `intervals` when there are many tests, and with few `pairs` for counts of errors
or `screens` for any other loss.

The bounds name these papers. OSDT: Hu, Rudin and Seltzer (2019). MurTree: Demirović et al. (2022).
ConTree: Brita, van der Linden and Demirović (2025).
"""
