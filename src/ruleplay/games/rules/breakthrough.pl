% Two armies of pawns on an 8x8 board race to the far row, capturing diagonally.

parameter(width, 8).
parameter(height, 8).

invalid(width, 'must be from 2 to 50') :- parameter(width, N), \+ between(2, 50, N).
invalid(height, 'must be from 2 to 50') :- parameter(height, N), \+ between(2, 50, N).

role(white).
role(black).

other(white, black).
other(black, white).

column(X) :- parameter(width, W), between(1, W, X).

% Row Y is the Nth from R's side.
rank(white, N, N) :- parameter(height, H), between(1, H, N).
rank(black, N, Y) :- parameter(height, H), between(1, H, N), Y is H + 1 - N.

% Each army fills two rows, or one on a short board.
init(cell(X, Y, R)) :- column(X), rank(R, 1, Y).
init(cell(X, Y, R)) :- parameter(height, H), H >= 6, column(X), rank(R, 2, Y).
init(control(white)).

step(R, X, Y, X2, Y2) :-
    column(X), column(X2), abs(X - X2) =< 1,
    rank(R, N, Y), M is N + 1, rank(R, M, Y2).

legal(R, move(X, Y, X2, Y2)) :-
    true(control(R)), true(cell(X, Y, R)), step(R, X, Y, X2, Y2),
    \+ true(cell(X2, Y2, R)),
    \+ (X = X2, true(cell(X2, Y2, _))).
legal(R, noop) :- role(R), \+ true(control(R)).

leaves(R, X, Y) :- does(R, move(X, Y, _, _)).
arrives(R, X, Y) :- does(R, move(_, _, X, Y)).

next(cell(X, Y, R)) :- arrives(R, X, Y).
next(cell(X, Y, R)) :- true(cell(X, Y, R)), other(R, S), \+ leaves(R, X, Y), \+ arrives(S, X, Y).
next(control(S)) :- true(control(R)), other(R, S).

wins(R) :- other(R, S), rank(S, 1, Y), true(cell(_, Y, R)).
wins(R) :- other(R, S), \+ true(cell(_, _, S)).

terminal :- wins(_).

goal(R, 100) :- wins(R).
goal(R, 0) :- role(R), \+ wins(R).
