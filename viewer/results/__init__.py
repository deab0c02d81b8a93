"""Stored results: their schema, writer and loader, batches and worklists."""
