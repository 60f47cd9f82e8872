% Fill a 9x9 grid so that each row, column and box holds every digit once.

% The squares are filled in reading order, which keeps searches small. With 0, in any order.
parameter(in_order, 1).

invalid(in_order, 'must be 0 or 1') :- parameter(in_order, N), \+ between(0, 1, N).

role(player).

clues(1, [3, 0, 0, 8, 0, 0, 2, 0, 0]).
clues(2, [0, 0, 0, 0, 5, 2, 6, 3, 0]).
clues(3, [1, 0, 0, 3, 4, 0, 5, 8, 0]).
clues(4, [5, 0, 0, 0, 8, 0, 1, 0, 0]).
clues(5, [0, 3, 0, 0, 0, 0, 0, 7, 0]).
clues(6, [0, 0, 8, 0, 6, 0, 0, 0, 4]).
clues(7, [0, 7, 3, 0, 2, 1, 0, 0, 5]).
clues(8, [0, 2, 6, 9, 3, 0, 0, 0, 0]).
clues(9, [0, 0, 1, 0, 0, 8, 0, 0, 3]).

digit(D) :- between(1, 9, D).

nth(1, [Item | _], Item).
nth(N, [_ | Rest], Item) :- nth(M, Rest, Item), N is M + 1.

init(cell(X, Y, D)) :- clues(Y, Row), nth(X, Row, D), digit(D).

unit(X, Y, row(Y)) :- digit(X), digit(Y).
unit(X, Y, column(X)) :- digit(X), digit(Y).
unit(X, Y, box(B)) :- digit(X), digit(Y), B is (X - 1) // 3 + (Y - 1) // 3 * 3.

used(Unit, D) :- unit(X, Y, Unit), true(cell(X, Y, D)).
empty(X, Y) :- digit(X), digit(Y), \+ true(cell(X, Y, _)).
fits(X, Y, D) :- empty(X, Y), digit(D), \+ (unit(X, Y, Unit), used(Unit, D)).

gap_before(X, Y) :- digit(X), empty(Left, Y), Left < X.
gap_before(X, Y) :- digit(X), digit(Y), digit(Above), Above < Y, empty(_, Above).

legal(player, fill(X, Y, D)) :- empty(X, Y), (parameter(in_order, 0) ; \+ gap_before(X, Y)), fits(X, Y, D).

next(cell(X, Y, D)) :- does(player, fill(X, Y, D)).
next(cell(X, Y, D)) :- true(cell(X, Y, D)).

solved :- \+ empty(_, _).

terminal :- solved.
terminal :- empty(X, Y), \+ fits(X, Y, _).

goal(player, 100) :- solved.
goal(player, 0) :- \+ solved.
