"""Records grouped by relation, for few-shot learning."""
