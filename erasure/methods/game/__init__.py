"""R-LACE's max-min game between an eraser and a linear predictor, in torch."""
