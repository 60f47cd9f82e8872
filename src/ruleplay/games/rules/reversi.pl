% Two players flip the discs that they outflank on an 8x8 board, and the one with more discs wins.

parameter(size, 8).

invalid(size, 'must be an even number from 4 to 16') :-
    parameter(size, N), \+ (between(4, 16, N), N mod 2 =:= 0).

role(black).
role(white).

other(black, white).
other(white, black).

index(I) :- parameter(size, N), between(1, N, I).

centre(I) :- parameter(size, N), Low is N // 2, High is Low + 1, between(Low, High, I).

init(cell(X, X, white)) :- centre(X).
init(cell(X, Y, black)) :- centre(X), centre(Y), X \= Y.
init(control(black)).

% (X2, Y2) is next to (X, Y) in direction D.
step(X, Y, D, X2, Y2) :-
    index(X), index(Y), between(-1, 1, DX), between(-1, 1, DY), D = (DX, DY), D \= (0, 0),
    X2 is X + DX, Y2 is Y + DY, index(X2), index(Y2).

% Beyond (X, Y) in direction D lie discs of the other role, and then one of R's.
outflanks(R, X, Y, D) :-
    other(R, S), step(X, Y, D, X2, Y2), true(cell(X2, Y2, S)),
    (step(X2, Y2, D, X3, Y3), true(cell(X3, Y3, R)) ; outflanks(R, X2, Y2, D)).

playable(R, X, Y) :- role(R), index(X), index(Y), \+ true(cell(X, Y, _)), outflanks(R, X, Y, _).

legal(R, place(X, Y)) :- true(control(R)), playable(R, X, Y).
legal(R, pass) :- true(control(R)), \+ playable(R, _, _).
legal(R, noop) :- role(R), \+ true(control(R)).

% The move flips the disc at (X2, Y2), which lies in direction D from it.
:- table flips/4.
flips(R, X2, Y2, D) :-
    (does(R, place(X, Y)) ; flips(R, X, Y, D)),
    outflanks(R, X, Y, D), step(X, Y, D, X2, Y2).

next(cell(X, Y, R)) :- does(R, place(X, Y)) ; flips(R, X, Y, _).
next(cell(X, Y, R)) :- true(cell(X, Y, R)), other(R, S), \+ flips(S, X, Y, _).
next(control(S)) :- true(control(R)), other(R, S).

terminal :- \+ playable(_, _, _).

% R has at least N discs on the first I squares.
:- table at_least/3.
at_least(R, I, 0) :- role(R), parameter(size, Size), Last is Size * Size, between(0, Last, I).
at_least(R, I, N) :-
    at_least(R, Before, M), I is Before + 1,
    parameter(size, Size), Before < Size * Size, X is Before mod Size + 1, Y is Before // Size + 1,
    (N = M ; true(cell(X, Y, R)), N is M + 1).

wins(R) :- other(R, S), parameter(size, Size), All is Size * Size, at_least(R, All, N), \+ at_least(S, All, N).

goal(R, 100) :- wins(R).
goal(R, 50) :- role(R), \+ wins(_).
goal(R, 0) :- other(R, S), wins(S).
