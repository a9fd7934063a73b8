"""Raw data -> vectors, with a pretrained model."""
