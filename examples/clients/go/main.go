// Trains a classifier and prints the probabilities of one row. ../README.md shows how to run it.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"google.golang.org/grpc"

	pb "linserve/v1"
)

func numbers(name string, cells ...float64) *pb.Column {
	return &pb.Column{Name: name, Values: &pb.Column_Numbers{Numbers: &pb.NumberValues{Values: cells}}}
}

func strings(name string, cells ...string) *pb.Column {
	return &pb.Column{Name: name, Values: &pb.Column_Strings{Strings: &pb.StringValues{Values: cells}}}
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("give the server's address as HOST:PORT")
	}
	connection, err := grpc.Dial(os.Args[1], grpc.WithInsecure())
	if err != nil {
		log.Fatal(err)
	}
	defer connection.Close()
	client := pb.NewModelServiceClient(connection)
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()

	_, err = client.Train(ctx, &pb.TrainRequest{
		Name: "fruit",
		Spec: &pb.Spec{Targets: []string{"kind"}},
		Data: &pb.TrainRequest_Table{Table: &pb.Table{Columns: []*pb.Column{
			numbers("grams", 150, 170, 120, 110, 130, 100),
			strings("kind", "apple", "apple", "apple", "lemon", "lemon", "lemon"),
		}}},
	})
	if err != nil {
		log.Fatal(err)
	}

	reply, err := client.Predict(ctx, &pb.PredictRequest{
		Model: "fruit",
		Data:  &pb.PredictRequest_Table{Table: &pb.Table{Columns: []*pb.Column{numbers("grams", 105)}}},
	})
	if err != nil {
		log.Fatal(err)
	}
	for i, class := range reply.Classes {
		fmt.Printf("%s %.4f\n", class, reply.Probabilities[i])
	}
}
