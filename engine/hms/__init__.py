"""HMS: a screening parent that routes to stagers for AMD and diabetic retinopathy."""
