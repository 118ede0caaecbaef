"""The interface of losses, and what several of them share."""
