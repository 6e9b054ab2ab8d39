package views

import (
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework-validators/int32validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/mapvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/setvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/mv"
	"terraform-provider-lakehouse/internal/provider/tfkit"
)

var misnamedInJob = tfkit.MisnamedKeys{{Key: "number_of_workers", For: []string{"workers"}}}

func jobAttribute() schema.SingleNestedAttribute {
	glueName := []validator.String{stringvalidator.LengthBetween(1, 255)}
	return schema.SingleNestedAttribute{
		Optional:            true,
		MarkdownDescription: "Settings of the Glue jobs that change the view. A change alone runs no job.",
		Validators:          []validator.Object{misnamedInJob},
		Attributes: tfkit.Declare(misnamedInJob, map[string]schema.Attribute{
			"worker_type": schema.StringAttribute{
				Optional:   true,
				Validators: tfkit.Checked(mv.CheckWorkerType),
				MarkdownDescription: fmt.Sprintf("The type of worker of a job that computes the view, such as `G.4X`. "+
					"The default is `%s`.", mv.DefaultWorkerType),
			},
			"workers": schema.Int32Attribute{
				Optional:   true,
				Validators: []validator.Int32{int32validator.AtLeast(mv.MinWorkers)},
				MarkdownDescription: fmt.Sprintf("How many workers a job that computes the view has. "+
					"The default, and the least, is %d.", mv.MinWorkers),
			},
			"spark_conf": schema.MapAttribute{
				Optional:    true,
				ElementType: types.StringType,
				Validators: []validator.Map{
					mapvalidator.NoNullValues(),
					mapvalidator.KeysAre(tfkit.Checked(mv.CheckSparkKey)...),
					mapvalidator.ValueStringsAre(tfkit.Checked(mv.CheckSparkValue)...),
				},
				MarkdownDescription: "Further Spark settings, with no white space or quotes in them. " +
					"Those of catalogs and SQL extensions are the provider's.",
			},
			"security_configuration": schema.StringAttribute{
				Optional:            true,
				Validators:          glueName,
				MarkdownDescription: "The name of a Glue security configuration for the jobs.",
			},
			"connections": schema.SetAttribute{
				Optional:            true,
				ElementType:         types.StringType,
				Validators:          []validator.Set{setvalidator.NoNullValues(), setvalidator.ValueStringsAre(glueName...)},
				MarkdownDescription: "The names of Glue connections for the jobs, such as one that puts them in a VPC.",
			},
		}),
	}
}

// jobOptions takes what is null or unknown as left out.
func jobOptions(job types.Object) mv.JobOptions {
	fields := job.Attributes()
	workerType, _ := fields["worker_type"].(types.String)
	workers, _ := fields["workers"].(types.Int32)
	conf, _ := fields["spark_conf"].(types.Map)
	security, _ := fields["security_configuration"].(types.String)
	connections, _ := fields["connections"].(types.Set)
	return mv.JobOptions{
		WorkerType:            workerType.ValueString(),
		Workers:               workers.ValueInt32(),
		SparkConf:             tfkit.StringMap(conf),
		SecurityConfiguration: security.ValueString(),
		Connections:           tfkit.Strings(connections),
	}
}
