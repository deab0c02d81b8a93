"""Training Anatomy-Slot. The commands are `teacher`, `bank`, `pretrain`, `findings`, `export`,
`evaluate` and the package.
"""
