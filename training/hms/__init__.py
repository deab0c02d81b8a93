"""Training HMS. The commands are `marks`, `parent`, `amd`, `dr`, `export`, `evaluate` and the
package.
"""
