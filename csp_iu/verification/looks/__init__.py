"""Whether any region can meet a look. Features are real numbers here, and there is no scene."""
