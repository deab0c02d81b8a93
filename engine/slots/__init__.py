"""Anatomy-Slot: each fundus photograph divided into structures, and the two eyes compared."""
