"""Words that the Data and Model pages share, for how a model reads a text."""

POOLINGS = {
    "": "The usual for the model",
    "mean": "Mean of the tokens",
    "cls": "First token (CLS)",
    "last": "Last token",
}
POOLING_HELP = "How a text's tokens become one vector."
PROMPT_HELP = "Goes before each text, or around it if it holds {text}."
