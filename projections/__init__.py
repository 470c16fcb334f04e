"""What is computed from the log.

`index` keeps the database in step with the log and `fold` hands events to the projections: `items`, `marks`,
`mentions`, `journal` and `erasures`. The other modules answer questions, each through a `view.View`.
"""
