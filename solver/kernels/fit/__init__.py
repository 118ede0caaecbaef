"""Branch and bound for the optimal sparse tree.

`search` owns the stack, the budgets and the memo. A *brancher* tells it which tests are worth
trying at a node: `pairs` when there are few tests, `intervals` when there are many.

The bounds name these papers. OSDT: Hu, Rudin and Seltzer (2019). MurTree: Demirović et al. (2022).
ConTree: Brita, van der Linden and Demirović (2025).
"""
