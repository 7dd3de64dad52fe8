"""The kinds of game that an env can run: a console's, ALE's and Gymnasium's."""
