"""The audit log (HMS's section 5.3): the models' predictions and the clinicians' diagnoses."""

from viewer.audit.store import record

__all__ = ["record"]
