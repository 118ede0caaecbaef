"""The best tree under rules, by branching on what the cheapest tree breaks. For few tests."""
