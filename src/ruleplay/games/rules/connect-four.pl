% Two players drop discs into a 7x6 grid, and four in a line wins.

parameter(width, 7).
parameter(height, 6).
parameter(line, 4).

invalid(width, 'must be from 1 to 50') :- parameter(width, N), \+ between(1, 50, N).
invalid(height, 'must be from 1 to 50') :- parameter(height, N), \+ between(1, 50, N).
invalid(line, 'must be from 1 to 50') :- parameter(line, N), \+ between(1, 50, N).

role(red).
role(yellow).

other(red, yellow).
other(yellow, red).

column(X) :- parameter(width, W), between(1, W, X).
row(Y) :- parameter(height, H), between(1, H, Y).

init(control(red)).

legal(R, drop(X)) :- true(control(R)), has_room(X).
legal(R, noop) :- role(R), \+ true(control(R)).

next(cell(X, Y, R)) :- does(R, drop(X)), lowest_gap(X, Y).
next(cell(X, Y, R)) :- true(cell(X, Y, R)).
next(control(S)) :- true(control(R)), other(R, S).

filled(X, Y) :- true(cell(X, Y, _)).
has_room(X) :- column(X), parameter(height, Top), \+ filled(X, Top).

lowest_gap(X, 1) :- column(X), \+ filled(X, 1).
lowest_gap(X, Y) :- filled(X, Below), Y is Below + 1, row(Y), \+ filled(X, Y).

direction(1, 0).
direction(0, 1).
direction(1, 1).
direction(1, -1).

% R has N discs in a line that starts at (X, Y).
run(R, X, Y, _, _, 1) :- true(cell(X, Y, R)).
run(R, X, Y, DX, DY, N) :-
    N > 1, true(cell(X, Y, R)),
    X2 is X + DX, Y2 is Y + DY, M is N - 1,
    run(R, X2, Y2, DX, DY, M).

% Only the role that has just moved can have won.
wins(R) :-
    true(control(S)), other(R, S), parameter(line, N),
    true(cell(X, Y, R)), direction(DX, DY), run(R, X, Y, DX, DY, N).

terminal :- wins(_).
terminal :- \+ has_room(_).

goal(R, 100) :- wins(R).
goal(R, 50) :- role(R), \+ wins(_).
goal(R, 0) :- other(R, S), wins(S).
