"""Journal figures and reports.

A `recipe` is resolved against an analysis (`resolved_view`), arranged into a `layout` of panels
(`compose`, `report`) and encoded as an image (`rendering`).
"""
