% Two players take turns to mark a 3x3 grid, and three in a line wins.

role(x).
role(o).

other(x, o).
other(o, x).

index(1).
index(2).
index(3).

init(control(x)).

legal(R, mark(X, Y)) :- true(control(R)), empty(X, Y).
legal(R, noop) :- role(R), \+ true(control(R)).

next(cell(X, Y, R)) :- does(R, mark(X, Y)).
next(cell(X, Y, R)) :- true(cell(X, Y, R)).
next(control(S)) :- true(control(R)), other(R, S).

empty(X, Y) :- index(X), index(Y), \+ true(cell(X, Y, x)), \+ true(cell(X, Y, o)).
open :- empty(_, _).

line(R) :- true(cell(X, 1, R)), true(cell(X, 2, R)), true(cell(X, 3, R)).
line(R) :- true(cell(1, Y, R)), true(cell(2, Y, R)), true(cell(3, Y, R)).
line(R) :- true(cell(1, 1, R)), true(cell(2, 2, R)), true(cell(3, 3, R)).
line(R) :- true(cell(1, 3, R)), true(cell(2, 2, R)), true(cell(3, 1, R)).

terminal :- line(_).
terminal :- \+ open.

goal(R, 100) :- line(R).
goal(R, 50) :- role(R), \+ line(x), \+ line(o).
goal(R, 0) :- other(R, S), line(S).
