"""What stations say of the air around them. Gaps, places, maps and the models all ask here."""
