"""From footage to clips, tracks and captions."""
