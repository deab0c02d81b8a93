"""Text, overlays and charts derived from an `Analysis`, shared by the page and the figures."""
