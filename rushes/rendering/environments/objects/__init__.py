"""Objects at true size. Each rests on y = 0 around the origin and faces z."""
