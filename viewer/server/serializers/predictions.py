"""Serializes the predictions and audit subjects that scans and photographs share."""

from engine.predictions import Prediction, StagePrediction
from viewer.audit.subjects import AuditSubject
from viewer.presentation.text import format_probability, format_verdict, get_wording
from viewer.server.serializers import Payload


def serialize_prediction(prediction: Prediction, title: str, sentence: str) -> Payload:
    return {
        "title": title,
        "sentence": sentence,
        "probability": prediction.probability,
        "percent": format_probability(prediction.probability),
        "threshold": prediction.threshold,
        "positive": prediction.positive,
        "verdict": format_verdict(prediction),
    }


def serialize_subject(subject: AuditSubject) -> Payload:
    choices = [{"name": name, **get_wording("diagnoses", name)} for name in subject.choices]
    return {"key": subject.key, "diagnoses": subject.diagnoses, "choices": choices}


def serialize_hms_step(title: str, outcome: str, staging: StagePrediction | None) -> Payload:
    probabilities = staging.probabilities if staging else {}
    stages = [
        (get_wording("diagnoses", stage)["title"], probability, format_probability(probability))
        for stage, probability in probabilities.items()
    ]
    return {"title": title, "outcome": outcome, "stages": stages}
