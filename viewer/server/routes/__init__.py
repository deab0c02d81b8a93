"""The HTTP API: one POST route an operation, under /retinalens/api.

A route validates its body with an `ApiRequest` model and yields `ApiEvent`s. To report an error
that the user can act on, it raises `Refusal`.
"""
